"""`record.py SOURCE` runs one agent through the scenarios and replaces its folder in the corpus."""

import json
import socket
import subprocess
import sys
import tempfile
import time

from manifest import manifest
from sink import HERE, NEUTRAL_PATHS, Sink
from sources import SOURCES

source = SOURCES[sys.argv[1]]
folder = HERE.parents[1] / "fixtures" / "corpus" / sys.argv[1]


def stop_freight_for(scenario):
    if scenario == "transport_refused" and freight.poll() is None:
        # Lets the server export its last spans first.
        time.sleep(6)
        freight.kill()
        freight.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise TimeoutError("the freight server did not start")


sink = Sink(folder, stop_freight_for)
origin, freight_port = sink.origin, free_port()

with tempfile.TemporaryDirectory() as home:
    NEUTRAL_PATHS[home] = "/srv/desk"
    # Nothing is inherited, so no real key or cloud endpoint can reach a framework.
    env = {
        "HOME": home,
        "OPENAI_BASE_URL": f"{origin}/model",
        "OPENAI_API_KEY": "unused",
        "FREIGHT_URL": f"http://127.0.0.1:{freight_port}/mcp",
        "OTEL_EXPORTER_OTLP_ENDPOINT": origin,
        "LANGSMITH_ENDPOINT": f"{origin}/unused",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "FASTMCP_SHOW_SERVER_BANNER": "false",
    }
    freight = subprocess.Popen([sys.executable, HERE / "servers.py", "freight", str(freight_port)], env=env, cwd=home)
    try:
        wait_for(freight_port)
        script, *arguments = source.command
        subprocess.run([sys.executable, HERE / script, *arguments], env=env, cwd=home, check=True, timeout=900)
    finally:
        freight.kill()

described = manifest(folder.name, source, sink.requests, sink.spans)
(folder / "manifest.json").write_text(json.dumps(described, indent=1) + "\n")
