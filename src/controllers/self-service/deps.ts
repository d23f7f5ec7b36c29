import type { Kyma } from '../../api/generated/types.ts';
import { refOf } from '../../api/object.ts';
import type { Fleet } from '../../fleet/caches.ts';
import type { Runtimes } from '../../fleet/runtimes.ts';
import { isSelfService } from '../../release/choice.ts';
import { isFrozen, isOurs } from '../../release/management.ts';
import type { RuntimeMirror } from '../../self-service/mirror.ts';
import type { CatalogueCopies, Part } from '../../self-service/parts.ts';

/** What the agent remembers of one runtime. Losing it costs one read of each part. */
export interface Watch {
  mirror: RuntimeMirror;
  nextPollAt: number;
  /** As of its last pass. */
  kyma: Kyma;
  /** The Secret's revision. Another one may lead to another cluster. */
  access: string;
}

export interface SelfServiceDeps extends Fleet {
  runtimes: Runtimes;
  parts: Part[];
  copies: CatalogueCopies;
  watches: Map<string, Watch>;
  intervalMs: number;
}

export function isMirrored({ shard }: Fleet, kyma: Kyma | undefined): boolean {
  return kyma !== undefined && shard.has(kyma) && isSelfService(kyma) && isOurs(kyma) && !isFrozen(kyma);
}

export async function annotate(
  { cluster, kymas }: Fleet,
  kyma: Kyma,
  name: string,
  value: string | undefined,
): Promise<Kyma> {
  if (value === undefined || kyma.metadata.annotations?.[name] === value) return kyma;
  return kymas.track(
    cluster.patch<Kyma>(refOf(kyma), { metadata: { uid: kyma.metadata.uid, annotations: { [name]: value } } }),
  );
}
