# Every process of the Compose file reads this. Add your providers and agents.
shutdownGraceSeconds: 20
# The names under which the proxy is reached, besides localhost.
allowedHosts: []
