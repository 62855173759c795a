// The model of a trace's calls, for tools that have no contract.
import * as model from "../../src/calls/model/calls-of.ts";
import { ToolContracts } from "../../src/sdk/tools/contracts.ts";

const NO_CONTRACTS = new ToolContracts();

export const callsOf = (trace) => model.callsOf(trace, NO_CONTRACTS);
export const userTextsOf = (trace) => model.userTextsOf(trace, NO_CONTRACTS);
export const definitionsOf = (trace) => model.definitionsOf(trace, NO_CONTRACTS);
