# Build from the top of the repository:
#
#   docker build -f docs/deploy/Dockerfile -t eddy .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --locked --release --bin eddy && cp target/release/eddy /eddy

FROM debian:bookworm-slim
# Python and psycopg are for Python tasks, and curl is for health checks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl python3 python3-psycopg tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home eddy \
    && install -d -o eddy -g eddy -m 0700 /project /state
COPY --from=build /eddy /usr/local/bin/eddy
USER 1000
WORKDIR /project
ENV EDDY_STATE=/state EDDY_LISTEN=0.0.0.0:7370
EXPOSE 7370
ENTRYPOINT ["eddy"]
CMD ["serve"]
