import { Download, File as FileIcon } from "lucide-react";
import { useState } from "react";
import { useApi } from "../../api/hooks";
import { Dialog } from "../../ui/Dialog";
import { FileContents, isText } from "./FileContents";

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

/** Opens a text file in a dialog, and downloads any other. */
export function FileName({ path, label = baseName(path) }: { path: string; label?: string }) {
  const url = useApi().url("file", { path });
  const [isOpen, setOpen] = useState(false);
  if (!isText(path)) {
    return (
      <a className="file" href={url} download={baseName(path)}>
        <FileIcon />
        {label}
      </a>
    );
  }
  return (
    <>
      <button className="file" onClick={() => setOpen(true)}>
        <FileIcon />
        {label}
      </button>
      {isOpen && (
        <Dialog title={path} close={() => setOpen(false)} isWide>
          <FileContents path={path} url={url} />
        </Dialog>
      )}
    </>
  );
}

export function DownloadLink({ path }: { path: string }) {
  const label = `Download ${path}`;
  return (
    <a
      className="icon-button"
      href={useApi().url("file", { path })}
      download={baseName(path)}
      aria-label={label}
      title={label}
    >
      <Download />
    </a>
  );
}
