"""Speaks to an adapter through NIL's own published client, and prints what it made of each answer."""

import asyncio
import json
import sys
from datetime import UTC, datetime

from nilscript.sdk import GrantRef, NilClient, NilTransport
from nilscript.sdk.sentences import EventBody, ProposalBody


async def converse(url, token):
    transport = NilTransport(base_url=url, bearer_secret=token)
    grant = GrantRef.from_secret(grant_id="g", workspace="w", secret=token, scopes=frozenset({"*"}))
    client = NilClient(transport=transport, grant=grant)
    now = datetime.now(UTC)

    async def propose(verb, **args):
        return await client.propose(verb, args, session_id="s", request_timestamp=now)

    async def rollback(compensation, key):
        body = {"compensation_token": compensation, "reason": "agent_repair", "idempotency_key": key}
        envelope = {"nil": "0.1", "id": "rollback-1", "performative": "ROLLBACK", "grant": "g", "workspace": "w"}
        answer = await transport.post_sentence("/nil/v0.1/rollback", {**envelope, "ts": now.isoformat(), "body": body})
        return ProposalBody.model_validate(answer["body"])

    created = await propose("resource.create", target="notes", data={"title": "First"})
    await client.commit(created.id, idempotency_key="create-key")
    updated = await propose("resource.update", target="notes", id="First", data={"title": "Second"})
    done = await client.commit(updated.id, idempotency_key="update-key")
    compensation = done.model_dump()["compensation"]["token"]
    reversal = await rollback(compensation, "rollback-key")
    await client.commit(reversal.id, idempotency_key="reversal-key")
    retried = await rollback(compensation, "rollback-key")
    refused = await propose("notes.burn")
    rows = await client.query("resource.read", {"target": "notes"})
    status = await client.status(updated.id)
    await transport.aclose()
    return {
        "state": done.state,
        "status": status.state,
        "isReplayed": retried.id == reversal.id,
        "code": refused.code,
        "titles": [row["title"] for row in rows["items"]],
    }


if sys.argv[1] == "events":
    print(json.dumps([EventBody.model_validate(event).event for event in json.loads(sys.argv[2])]))
else:
    print(json.dumps(asyncio.run(converse(sys.argv[1], sys.argv[2]))))
