FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -pgo=deploy/release.pgo -o /image/usr/local/bin/quorate ./cmd/quorate \
 && ln -s quorate /image/usr/local/bin/etcd \
 && ln -s quorate /image/usr/local/bin/etcdctl \
 && install -d -m 1777 /image/tmp \
 && install -d -o 65532 -g 65532 -m 700 /image/var/lib/quorate

# The user is root, as in etcd's image: kubeadm mounts directories that root owns.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/share/zoneinfo /usr/share/zoneinfo
COPY --from=build /image /
ENV PATH=/usr/local/bin
WORKDIR /var/lib/quorate
EXPOSE 2379 2380 5479
CMD ["quorate"]
