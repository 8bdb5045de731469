import { LSPErrorCodes, ResponseError } from "vscode-languageserver";
import { causeOf } from "../io/problem";

/** A handler whose failure reaches the client in words for the user. The library would drop its stack. */
export function guarded<Params, Result>(
  handler: (params: Params) => Result | Promise<Result>,
): (params: Params) => Promise<Result> {
  return async (params) => {
    try {
      return await handler(params);
    } catch (error) {
      throw new ResponseError(LSPErrorCodes.RequestFailed, causeOf(error));
    }
  };
}
