import { Paperclip } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { Preview } from "../../api/routes";
import { Select } from "../../ui/Inputs";

export function MailPreview({ mails }: { mails: Preview["mails"] }) {
  const [picked, pick] = useState(0);
  const at = Math.min(picked, mails.length - 1);
  const { to, subject, html, text, attachments } = mails[at]!;
  return (
    <div className="mail">
      <header>
        <div className="row">
          <strong className="grow">{subject || "No subject"}</strong>
          {mails.length > 1 && (
            <Select
              aria-label="Mail shown"
              value={String(at)}
              options={mails.map((_, other) => [String(other), `Mail ${other + 1}`])}
              onChange={(other) => pick(Number(other))}
            />
          )}
        </div>
        <div className="row">
          <span className="grow muted">To {to.join(", ")}</span>
          {attachments.map((name) => (
            <span key={name} className="badge plain">
              <Paperclip />
              {name}
            </span>
          ))}
        </div>
      </header>
      {html ? <MailFrame html={html} /> : <pre className="padded">{text}</pre>}
    </div>
  );
}

/** The only place where markup is shown as markup: a frame with no origin, which can load and run nothing of the mail's. */
function MailFrame({ html }: { html: string }) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [isReady, setReady] = useState(false);
  useEffect(() => {
    if (isReady) frame.current?.contentWindow?.postMessage(html, "*");
  }, [html, isReady]);
  return (
    <iframe
      ref={frame}
      title="Mail body"
      src="/mail-frame.html"
      sandbox="allow-scripts"
      onLoad={() => setReady(true)}
    />
  );
}
