import { afterEach } from "@jest/globals";
import { runCleanUps } from "../after-test.ts";

afterEach(runCleanUps);
