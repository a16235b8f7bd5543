"""Serves the PocketBase adapter of the `nilscript` package on loopback, for nil-bench to test."""

import os
import sys
from pathlib import Path

import nilscript
import uvicorn

sys.path.insert(0, str(Path(nilscript.__file__).parent / "demo"))

from pocketbase_nil_adapter import edge, system  # noqa: E402

backend = system.PocketBaseClient(
    os.environ["BACKEND_URL"],
    admin_email=os.environ["PB_EMAIL"],
    admin_password=os.environ["PB_PASSWORD"],
)
events = edge.HttpEventEmitter(os.environ["EVENTS_URL"], "unchecked") if "EVENTS_URL" in os.environ else edge.CapturingEmitter()
app = edge.create_app(backend, events, bearer=os.environ["AGENT_TOKEN"])
uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]), log_level="warning")
