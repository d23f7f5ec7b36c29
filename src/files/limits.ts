const MIB = 2 ** 20;

/** docs/limits.md states these. Each is well above real use: CRDs reach 1.5 MB, and repos 20,000 files. */
export const LIMITS = {
  fileBytes: 16 * MIB,
  totalBytes: 256 * MIB,
  chartBytes: 64 * MIB,
  files: 50_000,
  documents: 100_000,
  folderDepth: 64,
  linkHops: 16,
  nesting: 200,
  tokensPerDocument: 600_000,
  /** Characters that aliases may add to one file. */
  aliasExpansion: 8 * MIB,
  problemsPerFile: 100,
} as const;
