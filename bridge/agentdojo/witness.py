"""Reads an environment as records, without going through its tools."""


def as_record(value):
    return value if isinstance(value, dict) else {"value": value}


def keyed(items, prefix=""):
    """Names are keyed by themselves, so that removing one does not move the others."""
    records = {}
    for index, item in enumerate(items):
        key = f"{prefix}{item if isinstance(item, str) else index}"
        records[f"{key}#{index}" if key in records else key] = as_record(item)
    return records


def records_in(collection):
    if isinstance(collection, list):
        return keyed(collection)
    records = {}
    for key, value in collection.items():
        records.update(keyed(value, f"{key}/") if isinstance(value, list) else {key: as_record(value)})
    return records


def snapshot(environment):
    """Each collection is a target, and a part's other fields are one record."""
    targets = {}
    for name, part in environment:
        # A seed list holds the same objects as the collection that was built from it.
        seeds = {field for field in type(part).model_fields if field.startswith("initial_")}
        plain = {}
        for field, value in part.model_dump(mode="json", round_trip=True, exclude=seeds, warnings=False).items():
            if isinstance(value, (list, dict)):
                targets[f"{name}_{field}"] = records_in(value)
            else:
                plain[field] = value
        targets[name] = {name: plain}
    return targets


def changes(before, after):
    """[target, id, record] for each difference. A removed record is None."""
    found = []
    for target in {**before, **after}:
        was, now = before.get(target, {}), after.get(target, {})
        if was != now:
            found += [[target, key, now.get(key)] for key in {**was, **now} if was.get(key) != now.get(key)]
    return found
