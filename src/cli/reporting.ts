import { messageOf, redact } from '../api/text.ts';
import { findingsOnly } from '../preview/report.ts';
import type { GlobalFlags } from './flags.ts';
import { printJson } from './output.ts';

/** Runs a command that prints a report. Whoever asked for JSON gets one even if the command cannot run. */
export async function alwaysReporting({ output }: GlobalFlags, command: () => Promise<number>): Promise<number> {
  try {
    return await command();
  } catch (error) {
    if (output === 'json')
      printJson(findingsOnly([{ severity: 'error', code: 'cannot-run', message: redact(messageOf(error)) }]));
    throw error;
  }
}
