// Does what other extensions do to pix: swallows and rewrites input, asks questions, and reloads.

export default function (pi) {
  pi.on("input", async ({ text }, ctx) => {
    if (text === "swallow me") return { action: "handled" };
    if (text === "ask first") await ctx.ui.confirm("Let it in?", "");
    if (text.startsWith("rewrite ")) return { action: "transform", text: text.toUpperCase() };
  });

  pi.on("message_end", ({ message }) => {
    if (message.role !== "user" || message.content[0].text !== "rebuild me") return;
    return { message: { role: "user", content: [{ type: "text", text: "rebuilt" }], timestamp: 1 } };
  });

  pi.on("tool_call", async ({ input }, ctx) => {
    if (input.command?.includes("risky")) await ctx.ui.confirm("Run the risky command?", input.command);
  });

  pi.registerCommand("refresh", { handler: (_args, ctx) => ctx.reload() });
}
