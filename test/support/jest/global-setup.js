import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export default function setUp() {
  process.env.SPANWARD_TEST_DIR = mkdtempSync(join(tmpdir(), "spanward-"));
  // No test needs these, and each Node process that inherits the variable spends its first 80 ms on reading them.
  delete process.env.NODE_EXTRA_CA_CERTS;
}
