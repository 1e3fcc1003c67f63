import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    { name: "skills", transform: (text, id) => (id.endsWith(".md") ? `export default ${JSON.stringify(text)}` : null) },
  ],
  test: {
    include: ["test/**/*.test.ts"],
    // These only end a test that hangs. A busy machine must not reach them.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 60_000 } },
    maxWorkers: 3,
    isolate: false,
  },
});
