# /etc/tideway/tideway.yaml
# Every part reads it, and takes the settings that it knows. docs/settings.md lists them all.
home: /var/lib/tideway
dags: /srv/dags

# A cluster needs these three. Without them, standalone keeps SQLite and its key in the home folder.
# db: postgres://tideway:PASSWORD@db.internal/tideway
# redis: redis://:PASSWORD@cache.internal
# secret_key_file: /etc/tideway/secret.key

listen: 127.0.0.1:8080
# Behind a proxy:
# base_url: https://tideway.example.com
# trusted_proxies: [127.0.0.1]

slots: 16
# Keep it below TimeoutStopSec in the units of the worker and of standalone.
drain_timeout: 1h

# retention: 90d
