import { rmSync } from "node:fs";

export default function tearDown() {
  rmSync(process.env.SPANWARD_TEST_DIR, { recursive: true, force: true });
}
