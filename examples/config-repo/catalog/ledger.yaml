schema: olm.package
name: ledger
defaultChannel: stable
---
schema: olm.channel
package: ledger
name: stable
entries:
  - name: ledger.v1.0.0
---
schema: olm.channel
package: ledger
name: candidate
entries:
  - name: ledger.v1.0.0
  - name: ledger.v1.1.0
    replaces: ledger.v1.0.0
  - name: ledger.v2.0.0
    replaces: ledger.v1.1.0
---
schema: olm.bundle
package: ledger
name: ledger.v1.0.0
image: repo:bundles/ledger/1.0.0.yaml
properties:
  - type: olm.package
    value: { packageName: ledger, version: 1.0.0 }
---
schema: olm.bundle
package: ledger
name: ledger.v1.1.0
image: repo:bundles/ledger/1.1.0.yaml
properties:
  - type: olm.package
    value: { packageName: ledger, version: 1.1.0 }
---
schema: olm.bundle
package: ledger
name: ledger.v2.0.0
image: repo:bundles/ledger/2.0.0.yaml
properties:
  - type: olm.package
    value: { packageName: ledger, version: 2.0.0 }
