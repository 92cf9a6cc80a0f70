import { useState } from "react";
import { hasStatus } from "../../api/client";
import { useAction } from "../../api/hooks";
import { FormDialog } from "../../ui/Dialog";
import { size } from "../../ui/format";
import { TextField, UploadButton } from "../../ui/Inputs";
import { Notice } from "../../ui/Page";

interface UploadProps {
  folder: string;
  done: (path: string) => void;
}

export function Upload(props: UploadProps) {
  const [file, setFile] = useState<File>();
  return (
    <>
      <UploadButton look="primary" take={setFile}>
        Upload a file
      </UploadButton>
      {file && <UploadDialog {...props} file={file} close={() => setFile(undefined)} />}
    </>
  );
}

function UploadDialog({ folder, file, done, close }: UploadProps & { file: File; close: () => void }) {
  const [path, setPath] = useState(`${folder}/${file.name}`);
  const upload = useAction((api, overwrite: boolean) => api.send("put", "file", { path, overwrite }, file), {
    showsError: true,
    done: () => {
      close();
      done(path);
    },
  });
  const exists = hasStatus(upload.error, 409);
  const rename = (next: string) => {
    setPath(next);
    upload.reset();
  };
  return (
    <FormDialog
      title={`Upload ${file.name}`}
      verb={exists ? "Replace" : "Upload"}
      look={exists ? "danger" : "primary"}
      close={close}
      submit={() => upload.mutate(exists)}
      state={exists ? undefined : upload}
    >
      <TextField
        label="Save as"
        hint={`${size(file.size)}, within the project's folder.`}
        required
        value={path}
        onChange={rename}
      />
      {exists && <Notice tone="warn" text={`\`${path}\` exists already. Replace it, or give another name.`} />}
    </FormDialog>
  );
}
