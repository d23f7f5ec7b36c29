FROM node:24-trixie-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund

# The programs that render charts and Apps, and decrypt files. Go checks each module against its checksum database.
FROM golang:1.26-trixie AS renderers
WORKDIR /out
RUN CGO_ENABLED=0 GOBIN=/out go install helm.sh/helm/v4/cmd/helm@v4.2.0
RUN CGO_ENABLED=0 GOBIN=/out go install carvel.dev/ytt/cmd/ytt@v0.52.0
RUN CGO_ENABLED=0 GOBIN=/out go install github.com/getsops/sops/v3/cmd/sops@v3.13.1
RUN CGO_ENABLED=0 GOBIN=/out go install cuelang.org/go/cmd/cue@v0.16.1

FROM node:24-trixie-slim
# git reads commits and with ssh fetches over SSH, ssh-keygen checks keys and signatures, and kubectl builds kustomize overlays.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git kubectl openssh-client \
  && rm -rf /var/lib/apt/lists/*
COPY --from=renderers /out /usr/local/bin
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/dist dist
# Only openpgp is loaded from here. The other libraries are bundled, and are here for vulnerability scanners to find.
COPY --from=build /app/node_modules node_modules
# The base image's user `node`. ssh needs a user with a passwd entry, and runAsNonRoot needs a number.
USER 1000:1000
# By default V8 lets the heap grow to several times what is in use before it collects.
ENTRYPOINT ["node", "--heap-growing-percent=20", "--max-semi-space-size=8", "/app/dist/sluice.js"]
CMD ["run"]
