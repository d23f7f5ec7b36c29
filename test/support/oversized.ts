const many = (amount, entry) => Object.fromEntries(Array.from({ length: amount }, (_, index) => entry(index)));

/** By the words that name each limit, the files of a repo that is past it. */
export const PAST_THE_LIMITS = {
  '16 MiB': () => ({ 'a.yaml': Buffer.alloc(17 * 2 ** 20, 'a: b\n') }),
  '256 MiB in all': () => many(17, (index) => [`${index}.yaml`, Buffer.alloc(16 * 2 ** 20, `# ${index}\n`)]),
  '50,000 files': () => many(50_001, (index) => [`${index % 50}/${index}.yaml`, '']),
  '100,000 documents': () => ({ 'a.yaml': 'a: b\n---\n'.repeat(100_001) }),
  '64 levels': () => ({ [`${'a/'.repeat(65)}a.yaml`]: 'a: b' }),
  '200 levels': () => ({ 'a.yaml': '['.repeat(250_000) }),
  '600,000 YAML tokens': () => ({ 'a.yaml': `[${'a,'.repeat(7_000_000)}]` }),
  '8 MiB': () => ({
    'a.yaml': Array.from(
      { length: 30 },
      (_, level) => `l${level}: &l${level} [${Array(9).fill(level ? `*l${level - 1}` : 'lol')}]\n`,
    ).join(''),
  }),
};
