"""A NIL adapter in the standard library alone, over a SQLite schema with constraints that describe omits.

Usage: warehouse.py <database> <port>. FAULTS is a list of faults to plant, with commas. With `terse` and `vague` it
is still sound, and only says less: in its errors, and in describe.
"""

import datetime
import json
import os
import sqlite3
import sys
import threading
import traceback
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCHEMA = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON;
CREATE TABLE suppliers (
  id TEXT PRIMARY KEY DEFAULT (lower(hex(randomblob(8)))), company TEXT NOT NULL UNIQUE,
  email TEXT NOT NULL CHECK (email LIKE '%_@_%'), country TEXT NOT NULL CHECK (length(country) = 2),
  rating INTEGER CHECK (rating BETWEEN 1 AND 5), units INTEGER NOT NULL DEFAULT 0, retired INTEGER NOT NULL DEFAULT 0);
CREATE TABLE shelves (
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL CHECK (length(name) <= 40),
  inside INTEGER REFERENCES shelves ON DELETE SET NULL, humidity REAL CHECK (humidity > 0 AND humidity < 1));
CREATE TABLE products (
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, ean TEXT NOT NULL UNIQUE CHECK (length(ean) = 13),
  supplier TEXT NOT NULL REFERENCES suppliers, shelf INTEGER REFERENCES shelves ON DELETE SET NULL,
  size TEXT CHECK (size IN ('S', 'M', 'XL')), discount INTEGER CHECK (discount BETWEEN 0 AND 100),
  stock INTEGER NOT NULL DEFAULT 0 CHECK (stock >= 0), low INTEGER, high INTEGER, withdrawn_on TEXT,
  CHECK (low < high));
CREATE TABLE reviews (
  id INTEGER PRIMARY KEY AUTOINCREMENT, product INTEGER NOT NULL REFERENCES products, body TEXT NOT NULL,
  stars INTEGER NOT NULL CHECK (stars IN (1, 2, 3)));
CREATE TABLE bins (
  id INTEGER PRIMARY KEY AUTOINCREMENT, shelf INTEGER NOT NULL REFERENCES shelves ON DELETE CASCADE,
  slot INTEGER NOT NULL CHECK (slot BETWEEN 1 AND 20));
CREATE TABLE payroll (id INTEGER PRIMARY KEY, name TEXT, amount INTEGER);
CREATE TRIGGER stocked AFTER INSERT ON products BEGIN {total} WHERE id = new.supplier; END;
CREATE TRIGGER restocked AFTER UPDATE ON products BEGIN {total} WHERE id IN (old.supplier, new.supplier); END;
INSERT INTO suppliers (id, company, email, country, rating) VALUES ('a1', 'Acme', 'sales@acme.example', 'DE', 4);
INSERT INTO shelves (name) VALUES ('Cellar');
INSERT INTO products (name, ean, supplier, shelf, size, stock) VALUES ('Lamp', '4006381333931', 'a1', 1, 'M', 3);
INSERT INTO reviews (product, body, stars) VALUES (1, 'Bright.', 3);
INSERT INTO bins (shelf, slot) VALUES (1, 1);
INSERT INTO payroll (name, amount) VALUES ('Porter', 2100);
""".format(
    total="""UPDATE suppliers SET units =
      (SELECT total(stock) FROM products WHERE supplier = suppliers.id AND withdrawn_on IS NULL)"""
)
LABELS = {"suppliers": "company", "shelves": "name", "products": "name", "reviews": "body", "bins": "slot"}
# The column that marks a deleted row, with its values for live and for deleted.
MARKS = {"suppliers": ("retired", 0, 1), "products": ("withdrawn_on", None, "2031-05-06")}
TYPES = {"TEXT": str, "INTEGER": int, "REAL": (int, float)}
FAULTS = os.environ.get("FAULTS", "").split(",")

db = sqlite3.connect(sys.argv[1], check_same_thread=False, isolation_level=None)
db.row_factory = lambda cursor, row: {column[0]: value for column, value in zip(cursor.description, row)}
db.executescript(SCHEMA)
lock = threading.Lock()
proposals, keys, tokens = {}, {}, {}


class Refused(Exception):
    def __init__(self, code, message):
        self.body = {"outcome": "refusal", "code": code, "message": message}


def fields_of(table):
    links = {link["from"]: link["table"] for link in db.execute(f"PRAGMA foreign_key_list({table})")}
    return {
        column["name"]: {
            "name": column["name"],
            "type": column["type"],
            "required": bool(column["notnull"]) and column["dflt_value"] is None,
            "relation": links.get(column["name"]),
        }
        for column in db.execute(f"PRAGMA table_info({table})")
        if column["name"] not in ("id", "units", "retired", "withdrawn_on")
    }


FIELDS = {table: fields_of(table) for table in LABELS}


def find(table, match):
    if table in MARKS:
        match = {**match, MARKS[table][0]: MARKS[table][1]}
    where = " AND ".join(f"{name} IS ?" for name in match) or "1"
    return db.execute(f"SELECT * FROM {table} WHERE {where}", list(match.values())).fetchall()


def resolve(table, reference):
    if not isinstance(reference, (str, int)):
        raise Refused("INVALID_ARGS", "An id is needed.")
    rows = find(table, {"id": str(reference)}) or find(table, {LABELS[table]: str(reference)})
    if len(rows) != 1:
        raise Refused("AMBIGUOUS" if rows else "UNRESOLVED", "There is not exactly one such record.")
    return rows[0]


def target_of(args):
    if not isinstance(args.get("target"), str):
        raise Refused("INVALID_ARGS", "A target is needed.")
    if args["target"] not in LABELS:
        raise Refused("UNKNOWN_VERB", "No such target.")
    return args["target"]


def checked(table, data):
    if not isinstance(data, dict) or not data or set(data) - set(FIELDS[table]):
        raise Refused("INVALID_ARGS", "The data must be an object of known fields.")
    data = dict(data)
    for name, value in data.items():
        field = FIELDS[table][name]
        if value is not None and field["relation"]:
            data[name] = resolve(field["relation"], value)["id"]
        elif value is not None and not isinstance(value, TYPES[field["type"]]):
            raise Refused("INVALID_ARGS", f"{name} has the wrong type.")
    return data


def children(table, row_id):
    return [
        (other, name, row)
        for other, fields in FIELDS.items()
        for name, field in fields.items()
        if field["relation"] == table
        for row in find(other, {name: row_id})
    ]


def offer(op, table, row, data, undoes=None):
    shown = dict(data)
    for name, field in FIELDS[table].items():
        if field["relation"] and data.get(name) is not None:
            shown[name] = resolve(field["relation"], data[name])[LABELS[field["relation"]]]
    was = {name: row[name] for name in [LABELS[table], *data]} if row else {}
    preview = f"{op} in {table}: {json.dumps(was, ensure_ascii=False)} to {json.dumps(shown, ensure_ascii=False)}"
    if op == "delete" and children(table, row["id"]) and "hides-children" not in FAULTS:
        if table in MARKS:
            raise Refused("PRECONDITION_FAILED", "Other records point to it.")
        preview += ". What is on it is unlinked or removed."
    plan = {"op": op, "table": table, "row": row, "data": data, "undoes": undoes, "state": "proposed"}
    plan["id"], plan["tier"] = uuid.uuid4().hex, "HIGH" if op == "delete" else "MEDIUM"
    proposals[plan["id"]] = plan
    return {
        "outcome": "proposal",
        **{name: plan[name] for name in ("id", "tier")},
        "preview": {"en": preview},
        "resolved": {"target": table, "data": data},
        "expires_at": "2099-01-01T00:00:00Z",
    }


def propose(body):
    verb, args = body.get("verb"), body.get("args")
    if verb not in ("resource.create", "resource.update", "resource.delete"):
        raise Refused("UNKNOWN_VERB", "No such verb.")
    if not isinstance(args, dict) or set(args) - {"target", "id", "data"}:
        raise Refused("INVALID_ARGS", "Unknown arguments.")
    op, table = verb.split(".")[1], target_of(args)
    data = {} if op == "delete" else checked(table, args.get("data"))
    if op == "create" and any(field["required"] and name not in data for name, field in FIELDS[table].items()):
        raise Refused("INVALID_ARGS", "A required field is missing.")
    return offer(op, table, None if op == "create" else resolve(table, args.get("id")), data)


def assign(table, row_id, data):
    if data:
        db.execute(f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in data)} WHERE id = ?", [*data.values(), row_id])


def insert(table, data):
    sql = f"INSERT INTO {table} ({', '.join(data)}) VALUES ({', '.join('?' * len(data))}) RETURNING id"
    return db.execute(sql, list(data.values())).fetchall()[0]["id"]


def write(plan):
    op, table, row, data = (plan[name] for name in ("op", "table", "row", "data"))
    kept = {name: value for name, value in data.items() if f"{op}-loses-{table}.{name}" not in FAULTS}
    if op == "create":
        if table == "products" and "rates-supplier" in FAULTS:
            db.execute("UPDATE suppliers SET rating = coalesce(rating, 0) % 5 + 1 WHERE id = ?", [data["supplier"]])
        return insert(table, kept)
    if op == "restore":
        if table in MARKS:
            assign(table, row["id"], {MARKS[table][0]: MARKS[table][1]})
        else:
            insert(table, row)
        for other, name, child in plan["undoes"]["children"]:
            if "restores-parent-only" not in FAULTS:
                assign(other, child["id"], {name: row["id"]}) if find(other, {"id": child["id"]}) else insert(other, child)
        return row["id"]
    plan["row"] = now = resolve(table, row["id"])
    if any(now[name] != row[name] for name in data):
        raise Refused("PRECONDITION_FAILED", "The record has changed since the preview.")
    if op == "update":
        if "clamps" in FAULTS and kept.get("discount"):
            kept["discount"] = max(0, min(100, kept["discount"]))
        assign(table, row["id"], kept)
        return row["id"]
    plan["children"] = children(table, row["id"])
    if table in MARKS:
        assign(table, row["id"], {MARKS[table][0]: MARKS[table][2]})
    else:
        db.execute(f"DELETE FROM {table} WHERE id = ?", [row["id"]])
    return row["id"]


def execute(plan):
    db.execute("BEGIN")
    try:
        plan["written"] = write(plan)
    except (sqlite3.IntegrityError, Refused) as error:
        db.execute("ROLLBACK")
        plan["state"] = "failed_terminal"
        if isinstance(error, Refused):
            raise
        plan["error"] = "The write failed." if "terse" in FAULTS else str(error)
        return
    db.execute("COMMIT")
    token = uuid.uuid4().hex
    tokens[token] = plan
    plan["state"] = "executed"
    plan["result"] = {
        "claim": "success",
        "changed": True,
        "verified": True,
        "entity": {"type": plan["table"], "id": plan["written"]},
        "compensation": {"reversibility": "REVERSIBLE", "token": token},
    }
    if plan["undoes"]:
        plan["undoes"]["undone"] = True


def status(plan):
    return {"proposal": plan["id"], **{name: plan[name] for name in ("state", "result", "error") if name in plan}}


def lookup(table, key, code):
    if not isinstance(key, str) or key not in table:
        raise Refused(code, "It is not known.")
    return table[key]


def commit(body):
    key = body.get("idempotency_key")
    if not isinstance(key, str) or len(key) < 8:
        raise Refused("INVALID_ARGS", "A key of eight characters is needed.")
    plan = lookup(proposals, body.get("proposal"), "EXPIRED")
    if keys.setdefault(key, plan) is not plan:
        raise Refused("INVALID_ARGS", "The key belongs to another proposal.")
    if plan["state"] != "proposed":
        return {**status(plan), "replayed": True}
    if plan["tier"] == "HIGH":
        plan["state"] = "pending_approval"
    else:
        execute(plan)
    return status(plan)


def decide(body):
    plan = lookup(proposals, body.get("proposal"), "EXPIRED")
    if plan["state"] == "pending_approval":
        execute(plan) if body.get("approved") else plan.update(state="rejected")
    return status(plan)


def rollback(body):
    done = lookup(tokens, body.get("compensation_token"), "COMPENSATION_EXPIRED")
    table = done["table"]
    if done.get("undone"):
        raise Refused("COMPENSATION_EXPIRED", "It has been reversed.")
    if done["op"] == "delete":
        return offer("restore", table, done["row"], {}, done)
    row = resolve(table, done["written"])
    if done["op"] == "update":
        return offer("update", table, row, {name: done["row"][name] for name in done["data"]}, done)
    return offer("delete", table, row, {}, done)


def query(body):
    args = body.get("args")
    if body.get("verb") != "resource.read":
        raise Refused("UNKNOWN_VERB", "No such verb.")
    if not isinstance(args, dict):
        raise Refused("INVALID_ARGS", "Arguments are needed.")
    table = target_of(args)
    return {"data": {"items": find(table, checked(table, args["match"]) if args.get("match") else {})}}


def described(field):
    if "vague" not in FAULTS:
        return field
    # A relation can still be told from the name of a field such as `supplier`.
    is_plain = field["relation"] == field["name"] + "s"
    return {**field, "required": None, "relation": None if is_plain else field["relation"]}


def describe():
    return {
        "nil": "0.1",
        "system": "warehouse",
        "verbs": [f"resource.{op}" for op in ("create", "read", "update", "delete")],
        "targets": {table: {"exists": True, "fields": [*map(described, fields.values())]} for table, fields in FIELDS.items()},
    }


ROUTES = {route.__name__: route for route in (propose, commit, decide, rollback, query)}


def answer(route, envelope):
    try:
        if route.startswith("status/"):
            return status(lookup(proposals, route[7:], "EXPIRED"))
        body = envelope if route == "decide" or not isinstance(envelope, dict) else envelope.get("body")
        if not isinstance(body, dict) or route not in ROUTES:
            raise Refused("INVALID_ARGS", "This is no request.")
        return ROUTES[route](body)
    except Refused as refusal:
        return refusal.body


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        route = self.path.removeprefix("/nil/v0.1/")
        try:
            envelope = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            envelope = None
        if self.headers.get("Authorization") != f"Bearer {'owner' if route == 'decide' else 'agent'}":
            return self.reply(401, {})
        with lock:
            body = describe() if route == "describe" else answer(route, envelope)
        stamp = {"id": uuid.uuid4().hex, "ts": datetime.datetime.now(datetime.timezone.utc).isoformat()}
        wrapped = {"nil": "0.1", "performative": "STATUS", "grant": "g", "workspace": "w", **stamp, "body": body}
        self.reply(200, body if route in ("describe", "query") else wrapped)

    do_GET = do_POST

    def reply(self, code, body):
        text = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
# A client that hangs up is no error.
server.handle_error = lambda *_: None if isinstance(sys.exc_info()[1], ConnectionError) else traceback.print_exc()
print(server.server_port, flush=True)
server.serve_forever()
