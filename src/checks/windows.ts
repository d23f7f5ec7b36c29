import { CONFIG_MAP } from '../api/builtin.ts';
import { type Declared, declaredOfKind } from '../config/declared.ts';
import { WINDOWS_CONFIG_MAP, windowsIn } from '../release/pacing.ts';
import { type Raised, raise } from './raised.ts';

export function checkWindows(declared: Declared): Raised[] {
  return declaredOfKind(declared, CONFIG_MAP).flatMap((configMap) => {
    const windows = configMap.object.metadata.name === WINDOWS_CONFIG_MAP ? windowsIn(configMap.object) : undefined;
    if (!windows || !('problem' in windows)) return [];
    return [
      raise(configMap, ['data', 'policy.json'], {
        severity: 'error',
        code: 'bad-window-policy',
        message: windows.problem,
      }),
    ];
  });
}
