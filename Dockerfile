# windlass with git and little else. Linted, but never built: see docs/cluster.md.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package windlass

FROM debian:bookworm-slim
# Debian drops a version from its archive when it replaces it, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git ripgrep tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 --shell /bin/bash windlass \
    && install -d -o windlass -g windlass /workspace
COPY --from=build /source/target/release/windlass /usr/local/bin/
USER 1000
WORKDIR /workspace
# As process 1, windlass would have orphans to reap, and no default action for a signal.
ENTRYPOINT ["tini", "--", "windlass"]
