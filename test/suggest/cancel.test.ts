import { expect, test, vi } from "vitest";
import { showFailure } from "../../src/extension/ui";
import { UserError } from "../../src/io/problem";

const showErrorMessage = vi.hoisted(() => vi.fn());
vi.mock("vscode", () => ({ window: { showErrorMessage } }));

test("a read that the user cancels from a page is not shown as a failure", () => {
  showFailure(AbortSignal.abort().reason);
  showFailure(new UserError("It broke."));
  expect(showErrorMessage.mock.calls).toEqual([["It broke."]]);
});
