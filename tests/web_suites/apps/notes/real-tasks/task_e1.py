import requests


def verify(server_url):
    first = requests.get(f"{server_url}/api/state").json()[0]
    return (True, "It is pinned.") if first.get("pinned") else (False, "It is not pinned.")
