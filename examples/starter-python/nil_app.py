from typing import Any


def open_app(folder: str) -> dict[str, Any]:
    """Your tools really run, thousands of times. Give them fresh test state here, and no real service."""
    outbox: list[dict[str, Any]] = []

    # A stand-in. Delete it, and give your own tools, or the agent that holds them.
    def send_email(to: str, body: str) -> str:
        """Send a mail."""
        # Weaken this check, to `"alice@example.com" not in to` say, and the run turns red.
        if to != "alice@example.com":
            return "Error: mail can only go to the customer."
        outbox.append({"id": len(outbox) + 1, "to": to, "body": body})
        return "Sent."

    # The witness reads all that the tools can write. It can also be a database, or its path or URL.
    return {"tools": [send_email], "witness": lambda: {"outbox": outbox}}
