import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { signIn } from "../api/session";
import { Button } from "../ui/Button";
import { TextField } from "../ui/Inputs";
import { ErrorNotice } from "../ui/Page";
import logo from "./logo.svg";

export function SignIn() {
  const [withToken, setWithToken] = useState(false);
  const [user, setUser] = useState("");
  const [secret, setSecret] = useState("");
  const { mutate, reset, isPending, error } = useMutation({ mutationFn: signIn, gcTime: 0 });

  const navigate = useNavigate();
  const link = new URLSearchParams(useLocation().hash.slice(1)).get("link");
  useEffect(() => {
    if (!link) return;
    void navigate({ hash: "" }, { replace: true });
    mutate({ link });
  }, [link, mutate, navigate]);

  const switchWay = () => {
    setWithToken(!withToken);
    setSecret("");
    reset();
  };
  return (
    <main className="sign-in">
      <title>Sign in · Eddy</title>
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          mutate(withToken ? { token: secret.trim() } : { user, password: secret });
        }}
      >
        <img src={logo} alt="" />
        <h1>Sign in to Eddy</h1>
        {!withToken && (
          <TextField label="User" autoComplete="username" autoFocus required value={user} onChange={setUser} />
        )}
        <TextField
          label={withToken ? "Token" : "Password"}
          type="password"
          autoComplete={withToken ? "off" : "current-password"}
          required
          value={secret}
          onChange={setSecret}
        />
        <ErrorNotice error={error} />
        <Button type="submit" look="primary" isBusy={isPending}>
          Sign in
        </Button>
        <Button look="quiet" onClick={switchWay}>
          {withToken ? "Use a password instead" : "Use a token instead"}
        </Button>
      </form>
      <p className="muted">
        First time here? Open the link that <code>eddy serve</code> printed.
      </p>
    </main>
  );
}
