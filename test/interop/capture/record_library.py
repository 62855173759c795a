"""`record_library.py SOURCE` runs a library through a few scenarios with local tools, and replaces its fixtures."""

import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version

from scenarios import CONTENT, prompt
from sink import HERE, NEUTRAL_PATHS, Sink

SCENARIOS = ["ok", "contradiction", "execution_throw_local", "protocol_invented_tool"]
SPRING = {"spring-ai-1": ("3.5.16", "1.1.2"), "spring-ai-2": ("4.2.0", "2.0.2")}
PYTHON = {"mlflow": ["mlflow-tracing"], "crewai": ["crewai", "openinference-instrumentation-crewai"]}
NO_REPORTING = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}

name = sys.argv[1]
if name in SPRING:
    packages = dict(zip(["spring-boot", "spring-ai"], SPRING[name]))
    command = ["java", "-XX:TieredStopAtLevel=1", "-jar", HERE / "spring-ai" / name / "target" / "desk.jar"]
else:
    packages = {package: version(package) for package in PYTHON[name]}
    command = [sys.executable, HERE / f"with_{name}.py"]

sink = Sink(HERE.parents[1] / "fixtures" / "libraries" / name)
with tempfile.TemporaryDirectory() as home:
    NEUTRAL_PATHS[home] = "/srv/desk"
    # Nothing is inherited but the path, so no real key or cloud endpoint can reach a library.
    env = {
        "HOME": home,
        "PATH": os.environ["PATH"],
        "OPENAI_BASE_URL": f"{sink.origin}/model",
        "OPENAI_API_KEY": "unused",
        "OTEL_SERVICE_NAME": "freight-desk",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{sink.origin}/v1/traces",
        "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
        **NO_REPORTING,
    }
    subprocess.run([*command, *map(prompt, SCENARIOS)], env=env, cwd=home, check=True, timeout=600)

manifest = {
    "source": name,
    "packages": packages,
    "scenarios": SCENARIOS,
    "canaries": {"content": list(CONTENT.values()), "secrets": []},
    "requests": sink.requests,
}
(sink.folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
