import { messageOf } from '../../api/text.ts';

/** Something that stops a pass and belongs in the Manifest's status. */
export class Trouble extends Error {
  constructor(
    readonly reason: string,
    cause: unknown,
  ) {
    super(messageOf(cause));
  }
}
