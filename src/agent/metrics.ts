import { Counter, Registry } from 'prom-client';

export class Metrics {
  readonly registry = new Registry();
  private readonly reconciles = new Counter({
    name: 'sluice_reconciles_total',
    help: 'Passes made, by controller.',
    labelNames: ['controller'],
    registers: [this.registry],
  });

  constructor(controllers: readonly string[]) {
    for (const controller of controllers) this.reconciles.inc({ controller }, 0);
  }

  countPass(controller: string): void {
    this.reconciles.inc({ controller });
  }
}
