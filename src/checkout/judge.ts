import type { Finding } from '../api/generated/types.ts';
import { lazy } from '../base/collections.ts';
import { sortFindings } from '../checks/findings.ts';
import type { Declared } from '../config/declared.ts';
import { fleetMembers } from '../preview/fleet.ts';
import { compare, type Outside } from '../preview/report.ts';
import { checkChartChanges } from './charts.ts';

/** What the preview would find in a change that is not written yet, against each of its bases. */
export async function judge(bases: Declared[], head: Declared, outside: Outside = {}): Promise<Finding[]> {
  const all: Finding[] = [];
  for (const base of bases) {
    const members = lazy(() => fleetMembers(base, head, outside.kymas ?? []));
    const charts = await checkChartChanges(base, head, members);
    const further = { findings: [...(outside.findings ?? []), ...charts.findings], rendered: charts.rendered };
    const { report } = compare(
      { commit: null, declared: base },
      { commit: null, declared: head },
      { ...outside, ...further },
    );
    all.push(...report.findings);
  }
  return sortFindings(all);
}
