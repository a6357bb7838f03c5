# From the root of the repository:
#   docker build -f deploy/Dockerfile --build-arg VERSION="$(git describe --tags --always)" -t tideway .
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -o /out/tideway \
    -ldflags "-s -w -X github.com/tideway-scheduler/tideway/internal/cli.stampedVersion=$VERSION" ./cmd/tideway

# Tasks are scripts, so the base has bash and the usual tools. curl also makes the health checks.
FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 tideway \
    && useradd --uid 10001 --gid 10001 --create-home tideway \
    && install -d -o tideway -g tideway -m 700 /var/lib/tideway \
    && install -d /dags
COPY --from=build /out/tideway /usr/local/bin/tideway
USER 10001:10001
WORKDIR /home/tideway
ENV TIDEWAY_HOME=/var/lib/tideway TIDEWAY_DAGS=/dags TIDEWAY_LISTEN=:8080
EXPOSE 8080
# As process 1, tini reaps the orphans of tasks. It passes SIGTERM to Tideway alone, which drains while its tasks go on.
ENTRYPOINT ["tini", "--", "tideway"]
CMD ["standalone"]
