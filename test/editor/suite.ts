import Mocha from "mocha";

declare const TITLE_PATTERN: string;

export async function run(): Promise<void> {
  const mocha = new Mocha({
    timeout: 90_000,
    grep: TITLE_PATTERN || undefined,
    reporter: class {},
  });
  mocha.suite.emit("pre-require", globalThis, "suite", mocha);
  if (process.env.TOOLMEND_TEST_RESTRICTED) {
    await import("./restricted");
  } else {
    // The first must find no server running.
    await import("./startup");
    await import("./fixtures");
    await import("./writing");
    await import("./pins");
    await import("./logs");
    await import("./runs");
    await import("./suggestions");
    await import("./recovery");
  }

  const runner = mocha.run();
  runner.on("pass", (test) => console.log(`  ✓ ${test.fullTitle()} (${test.duration} ms)`));
  runner.on("fail", (test, { stack }) => {
    // VS Code drops a very long line, and an assertion on a page quotes the page.
    const shown = stack.length > 4000 ? `${stack.slice(0, 2000)} … ${stack.slice(-2000)}` : stack;
    console.log(`  ✗ ${test.fullTitle()}\n${shown}`);
  });
  await new Promise((resolve) => runner.on("end", resolve));
  const { passes, failures } = runner.stats;
  console.log(`editor: ${passes} passed, ${failures} failed`);
  if (failures > 0 || (passes === 0 && !TITLE_PATTERN)) throw new Error("The editor suite failed.");
}
