// All that the bridge may use of Bun. The rest is left out, because the unit tests run in Node.
declare const Bun: {
  which(program: string): string | null
  wrapAnsi(text: string, columns: number, options?: { hard?: boolean; trim?: boolean }): string
}
