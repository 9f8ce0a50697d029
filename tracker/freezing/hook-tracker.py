from PyInstaller.utils.hooks import collect_data_files, collect_entry_point, collect_submodules

datas = collect_data_files("tracker") + collect_data_files("facewire_models")
hiddenimports = [*collect_submodules("tracker", lambda name: "freezing" not in name), "facewire_models"]
for group in ("facewire.outputs", "facewire.fitters"):
    metadata, modules = collect_entry_point(group)
    datas += metadata
    hiddenimports += modules

# The kernels' cache is named after their sources, so those must be there as files.
module_collection_mode = {"tracker": "py", "facewire_train": "py"}
