# Build from the repository's root: docker build -f docker/Dockerfile -t tranche .

FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/tranche/tranche/cli/internal/build.version=$VERSION" \
    -o /out/tranche ./cmd/tranche

# Alpine, for its CA certificates and for the wget that health checks need.
FROM alpine:3.22
RUN apk add --no-cache tini
RUN addgroup -g 10001 tranche && adduser -D -u 10001 -G tranche -h /data tranche
COPY --from=build /out/tranche /usr/local/bin/
COPY LICENSE examples/customers/customers.csv /usr/share/tranche/
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /data
# As process 1, a Go program that crashes exits 2, which here means wrong usage.
ENTRYPOINT ["/sbin/tini", "--", "tranche"]
CMD ["--help"]
