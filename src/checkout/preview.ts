import { variantsToCheck } from '../preview/content/moves.ts';
import type { Preview } from '../preview/model.ts';
import { type ComparedRevision, type Outside, previewOf, simulateChange } from '../preview/report.ts';
import { type FetchOptions, RepoContents } from './contents.ts';

/** The whole preview of a change. Only the content that the change hands out, or replaces, is rendered. */
export async function previewChange(
  from: ComparedRevision,
  to: ComparedRevision,
  outside: Outside = {},
  options: FetchOptions = {},
): Promise<Preview> {
  const settings = { prefersOcm: options.ocmRegistry !== undefined };
  const simulation = simulateChange(from, to, { ...outside, ...settings });
  // With errors, a template may lack the payload that it links to.
  const moves = to.declared.errors.length > 0 ? [] : simulation.moves;
  const uses = to.declared.errors.length > 0 ? [] : variantsToCheck(simulation.situation, moves, settings);
  const contents = await new RepoContents([from.declared, to.declared], options).read(uses, moves);
  return previewOf({ ...simulation, moves }, contents);
}
