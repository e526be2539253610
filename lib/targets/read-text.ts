import { readFileSync } from "node:fs";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** UTF-8, or what a byte-order mark says: Windows PowerShell writes UTF-16. Other bytes throw. */
export function readText(path: string): string {
  const bytes = readFileSync(path);
  return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
}

export function isUndecodable(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === "ERR_ENCODING_INVALID_ENCODED_DATA";
}
