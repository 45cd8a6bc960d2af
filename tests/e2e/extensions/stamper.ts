// Edits each request, as a later extension may.

export default function (pi) {
  pi.on("before_provider_request", ({ payload }) => ({ ...payload, stamp: "edited" }));
}
