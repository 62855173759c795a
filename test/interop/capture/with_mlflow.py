import json
import sys

import mlflow
from desk_tools import TOOLS
from openai import OpenAI

mlflow.openai.autolog()
FUNCTIONS = {function.__name__: mlflow.trace(function, span_type="TOOL") for function in TOOLS}
OFFERED = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in FUNCTIONS]


def run_tool(name, arguments):
    if name not in FUNCTIONS:
        return f"Unknown tool: {name}"
    try:
        return json.dumps(FUNCTIONS[name](**json.loads(arguments)))
    except LookupError as error:
        return f"Error: {error}"


@mlflow.trace(span_type="AGENT")
def dispatcher(prompt):
    messages = [{"role": "user", "content": prompt}]
    while True:
        message = OpenAI().chat.completions.create(model="gpt-4o-mini", messages=messages, tools=OFFERED).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            content = run_tool(call.function.name, call.function.arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})


for prompt in sys.argv[1:]:
    print(dispatcher(prompt))
