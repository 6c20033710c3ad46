import { $ } from "./dom.js";

let asking = null;

// askForToken serves all the calls that were refused together.
function askForToken() {
  asking ??= new Promise((done) => {
    $("refusal").hidden = !sessionStorage.token;
    $("login").showModal();
    $("login").onclose = () => {
      sessionStorage.token = /^[!-~]*/.exec($("token").value.trim())[0];
      $("token").value = "";
      asking = null;
      done();
    };
  });
  return asking;
}

// post makes a call. An error has the HTTP status, unless the server could not be reached.
export async function post(method, request = {}) {
  for (;;) {
    await asking;
    const token = sessionStorage.token;
    const response = await fetch(`call/${method}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(request),
    });
    if (response.ok) return response;
    if (response.status !== 401) throw Object.assign(new Error((await response.text()).trim()), { status: response.status });
    if (token === sessionStorage.token) await askForToken();
  }
}

export const call = async (method, request) => (await post(method, request)).json();
