import sys

from crewai import Agent, Crew, Task
from crewai.tools import tool
from desk_tools import TOOLS
from openinference.instrumentation.crewai import CrewAIInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor
from scenarios import INSTRUCTIONS
from telemetry import export_spans

export_spans("freight-desk")
CrewAIInstrumentor().instrument()
OpenAIInstrumentor().instrument()

for prompt in sys.argv[1:]:
    tools = [tool(function) for function in TOOLS]
    agent = Agent(role="dispatcher", goal="Clear tickets.", backstory=INSTRUCTIONS, tools=tools, llm="gpt-4o-mini")
    print(Crew(agents=[agent], tasks=[Task(description=prompt, expected_output="A line.", agent=agent)]).kickoff())
