import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setUp() {
  process.env.SPANWARD_TEST_DIR = mkdtempSync(join(tmpdir(), "spanward-"));
}
