document.getElementById("login").onsubmit = async (submit) => {
  submit.preventDefault();
  const body = JSON.stringify({ token: document.getElementById("token").value });
  const answer = await fetch("login", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  if (answer.ok) location.reload();
  else document.getElementById("refusal").textContent = await answer.text();
};
