# The command line, with no window. docs/install.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path app/cli --no-default-features --root /out

FROM debian:bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/testpion /usr/local/bin/testpion
# Any user may run it, so that the reports belong to the owner of the mounted workspace.
ENV TESTPION_HOME=/tmp/testpion TESTPION_NO_KEYCHAIN=1
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["testpion"]
CMD ["test"]
