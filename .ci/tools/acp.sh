# The Agent Client Protocol's TypeScript SDK, with its schema, and two real agents that speak the protocol.
acp="$TOOLS/acp"
[ -d "$acp/node_modules/.bin" ] || npm install --silent --ignore-scripts --prefix "$acp" \
  @agentclientprotocol/sdk@2.14.0 @agentclientprotocol/codex-acp@2.14.1 opencode-ai@1.19.5 @opencode-ai/plugin@1.19.3
export ACP_MODULES="$acp/node_modules"
(conda_tools acp-node nodejs=22) # Codex's adapter needs it; it stays off PATH
export ACP_NODE="$TOOLS/acp-node/bin/node"
