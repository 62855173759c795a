import { expect, test } from "@jest/globals";
import * as codec from "../../../src/base/otlp/codec.ts";
import { corpusSources } from "../../support/corpus.ts";
import { fuzzDecoders } from "../../support/fuzz.ts";
import { reflectDecode } from "../../support/otlp-reflection.ts";

test.each(["proto", "json"])("mutated %s is refused, or decodes to valid OTLP", (wanted) => {
  const requests = corpusSources()
    .flatMap((source) => source.requests)
    .filter(({ encoding, body }) => encoding === wanted && body.length < 16_000);
  const outcomes = fuzzDecoders({ codec, oracle: reflectDecode, requests, seed: 1, runs: 1000 });

  // All three must occur, or the mutants never reached the code under test.
  expect(Math.min(outcomes.refused, outcomes.partial, outcomes.accepted)).toBeGreaterThan(20);
});
