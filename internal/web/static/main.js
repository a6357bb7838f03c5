document.querySelector("#token")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const body = JSON.stringify(Object.fromEntries(new FormData(form)));
  const answer = await (await fetch(`${document.body.dataset.base}/api/v1/tokens`, { method: "POST", body })).json();
  form.querySelector("output").textContent = answer.token ?? answer.detail;
});
