import { File as FileIcon, Folder, FolderOpen } from "lucide-react";
import { Fragment } from "react";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/session";
import { size } from "../../ui/format";
import { Empty, Loaded } from "../../ui/Page";
import { usePaging } from "../../ui/Pager";
import { Table } from "../../ui/Table";
import { Time } from "../../ui/Text";
import { baseName, DownloadLink, FileName } from "./FileName";
import { Upload } from "./Upload";

interface FolderViewProps {
  folder: string;
  setFolder: (folder: string) => void;
  /** Makes it a picker: a click or an upload chooses the file. */
  choose?: (path: string) => void;
}

export function FolderView({ folder, setFolder, choose }: FolderViewProps) {
  const { params, pager } = usePaging(100);
  const isAdmin = useCan("admin");
  const parts = folder.split("/").filter(Boolean);
  const uploaded = (path: string) => (choose ? choose(path) : setFolder(path.split("/").slice(0, -1).join("/")));
  const nameOf = ({ path, is_folder }: { path: string; is_folder: boolean }) => {
    const act = is_folder ? setFolder : choose;
    if (!act) return <FileName path={path} />;
    return (
      <button className="file" onClick={() => act(path)}>
        {is_folder ? <Folder /> : <FileIcon />}
        {baseName(path)}
      </button>
    );
  };
  return (
    <>
      <div className="padded row">
        <nav className="grow trail" aria-label="Folder">
          {["Project", ...parts].map((part, at) => (
            <Fragment key={at}>
              {at > 0 && "/"}
              <button onClick={() => setFolder(parts.slice(0, at).join("/"))}>{part}</button>
            </Fragment>
          ))}
        </nav>
        {isAdmin && <Upload folder={folder || "data"} done={uploaded} />}
      </div>
      <Loaded query={useGet("folder", { path: folder })}>
        {({ items }) => (
          <>
            <Table
              label="Files"
              rows={items.slice(params.offset, params.offset + params.limit)}
              rowKey={({ path }) => path}
              empty={<Empty icon={FolderOpen} title="No data files here" />}
              columns={[
                { title: "Name", className: "fill", cell: nameOf },
                { title: "Size", className: "number", cell: ({ is_folder, bytes }) => (is_folder ? "" : size(bytes)) },
                { title: "Changed", className: "minor", cell: ({ modified_at }) => <Time at={modified_at} /> },
                !choose && {
                  title: "Actions",
                  className: "actions",
                  cell: ({ path, is_folder }) => !is_folder && <DownloadLink path={path} />,
                },
              ]}
            />
            {pager(items.length)}
          </>
        )}
      </Loaded>
    </>
  );
}
