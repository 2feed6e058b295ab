FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /catalog .

FROM scratch
COPY --from=build /catalog /catalog
ENV LISTEN=0.0.0.0:50051
ENTRYPOINT ["/catalog"]
