"""Where the official data sets are published, and where their downloads go."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

from objlens.config.downloads import Download, Remote, SampledDownload
from objlens.config.masks import HUMMINGBIRD_SEEDS, HUMMINGBIRD_SHARES
from objlens.engine.artifact import Artifact, Outside

DOWNLOADS = Path("data/downloads")

OXFORD = "https://thor.robots.ox.ac.uk"
COCO = "http://images.cocodataset.org"
VQA = "https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa"
DEEPMIND = "https://storage.googleapis.com/multi-object-datasets"
LDM = "https://ommer-lab.com/files/latent-diffusion"
LIBRARY = "https://data-download.compute.dtu.dk/multi_object_datasets"
LOST = "https://raw.githubusercontent.com/valeoai/LOST/fcedbecb644f18358a660ce58c739cc6374feda8"
CLEVR = "https://dl.fbaipublicfiles.com/clevr"
GITHUB = "https://raw.githubusercontent.com"
POPE = f"{GITHUB}/RUCAIBox/POPE/3df3ba1b110ecce25696989577fad583b67d4239/output/coco"
CHAIR = f"{GITHUB}/LisaAnne/Hallucination/6e4d33c4bedf6dfcd24c61bf527f40714717be47"
HUMMINGBIRD = f"{GITHUB}/vpariza/open-hummingbird-eval/5e79da292730edded800a89828b84f38469f5476"
SBD = "https://www2.eecs.berkeley.edu/Research/Projects/CS/vision/grouping/semantic_contours"
ADE20K = "http://data.csail.mit.edu/places/ADEchallenge"
DAVIS = "https://data.vision.ee.ethz.ch/csergi/share/davis"
CLEVR_GENERATOR = (
    f"{GITHUB}/facebookresearch/clevr-dataset-gen/f0ce2c81750bfae09b5bf94d009f42e055f2cb3a"
    "/question_generation"
)

# The MD5 sums below are those that torchvision checks. These, of COCO's images and of each year's
# annotations, are those that TensorFlow Datasets checks.
COCO_ARCHIVES = {
    "train2014": (13.5, "ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775"),
    "val2014": (6.6, "fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0"),
    "train2017": (19.3, "69a8bb58ea5f8f99d24875f21416de2e9ded3178e903f1f7603e283b9e06d929"),
    "val2017": (0.8, "4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05"),
    "2014": (0.25, "031296bbc80c45a1d1f76bf9a90ead27e94e99ec629208449507a4917a3bf009"),
    "2017": (0.25, "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268"),
}
COCO20K_SHA256 = "74637e9b4f93f2ebef9b1f664aff53edd1f41ef08dad97bd22ce8e455052b335"
POPE_SHA256 = {
    "random": "ac25245170b975a5bdf9080b23fd431dfe6be458bc038259c1f4f09a6bef7994",
    "popular": "72c1a8ad45d0c13514f5f22598261df41d3b533854d29682e924db50ed8aa753",
    "adversarial": "420b3407db1fa9f1187a805dca41cb7b97fd91504e6c2179706188c107fb8ef8",
}
# Hummingbird's other lists are pinned by their commit alone.
LIST_SHA256 = {
    "trainaug_128_42": "17f1bea36ab591c280f336eaa08c001d80c26fc9ba4f0c91ef2bf0b8618a6780",
    "trainaug_128_400": "0790d307b6146b467e25eeeb56335387ba575fcba2a3ccb5550ec3b11fb1646f",
    "trainaug_128_783": "1fbe9505c19e2a78d77fa6279f7e7b4451c3cc0612070b1f33e235a7020b93f5",
    "trainaug_128_1293": "1881e8e9ce62dd114c18d74f78338c718fa3e90c7988e000485779b4e3287498",
    "trainaug_128_4019": "71a87eaa17098d991e606b89ab0ab01d80fad2e23fd8d47696879a399b52228a",
}
# As TensorFlow Datasets checks it.
DAVIS_SHA256 = "e3d0b5b77c3d031b000a19e0e25e3e2cac65d183755601bc2cf066df1a2aa492"
SYNONYMS = "chair synonyms"
SYNONYMS_SHA256 = "b685537b36fe21b791c87151b96a991ceb582edff19f3da204dcc7a7905502f2"
TEMPLATES = "clevr templates"
TEMPLATES_SHA256 = {
    "compare_integer": "7b6366947bd02db3d815300d012b6b045b1fa1aeef13af3a6c18f930f5578dfe",
    "comparison": "f0374c00fef5a40a3a00c0330a6d0e9ce14819906506c55ea013a7d453f3ff6f",
    "one_hop": "018932326c3f0f254a179522a7b219732f461f59162cbce4b15a4f04d294851e",
    "same_relate": "f50eedd091deae2e26f24b97368d86e71dff46f99a01e043335b46589319c7ac",
    "single_and": "ae9299a7f170edc762656a402c7c81c50d23035105c988678e52104974c2682c",
    "single_or": "b396c3d484475e4f6e6601a33bb855a8c6f1017788ddd7db4bcb507141050c6a",
    "three_hop": "382feb83f1681dcf9c2401e9b5c3b4ed59203a87e46440d6ee106fbd06952600",
    "two_hop": "c24e34eeb18f2cff1d84f7f09d3ccf38062bff519d820dc8e0ca335d54940a04",
    "zero_hop": "51eba3236685f27ac4a4e8141cebc66af4acf0504b1e7935f6d5fc8ac561dce4",
}
CLEVR_SYNONYMS_SHA256 = "5b38932e588a7aeaddf11df0f4bf98a5b5f99419b69a3538cc372072148da3d6"


@dataclass(frozen=True)
class Official:
    """A release: the path below `data/downloads` that its reader takes, and what fills it."""

    root: str
    downloads: tuple[Download, ...]


def _single(target: str, url: str, gigabytes: float, checksum: str | None = None) -> Download:
    """One remote, which is, or unpacks to, what the target names below its first folder."""
    return Download(target, (Remote(url, checksum),), gigabytes, take=target.partition("/")[2])


def _alone(download: Download) -> Official:
    return Official(download.target, (download,))


def _voc(year: int, date: str, gigabytes: float, md5: str) -> Official:
    url = f"{OXFORD}/pascal/VOC/voc{year}/VOCtrainval_{date}-{year}.tar"
    return _alone(_single(f"voc/VOCdevkit/VOC{year}", url, gigabytes, f"md5:{md5}"))


def _file(folder: str, url: str, gigabytes: float, checksum: str | None = None) -> Official:
    return _alone(_single(f"{folder}/{url.rpartition('/')[2]}", url, gigabytes, checksum))


def _coco_images(split: str) -> Download:
    gigabytes, sha256 = COCO_ARCHIVES[split]
    return _single(f"coco/{split}", f"{COCO}/zips/{split}.zip", gigabytes, f"sha256:{sha256}")


def _coco(split: str) -> Official:
    """Each year's annotations get a folder of their own, since a download is never added to."""
    year = split[-4:]
    gigabytes, sha256 = COCO_ARCHIVES[year]
    remote = Remote(f"{COCO}/annotations/annotations_trainval{year}.zip", f"sha256:{sha256}")
    annotations = Download(f"coco/annotations{year}", (remote,), gigabytes, take="annotations")
    return Official("coco", (_coco_images(split), annotations))


def _coco_sample(split: str, count: int) -> Official:
    """The annotations' checksum pins the sample, since it is drawn from their names."""
    annotations = _coco(split).downloads[1]
    parts = f"coco{count}", annotations.remotes, annotations.gigabytes
    return _alone(SampledDownload(*parts, split=split, images=f"{COCO}/{split}", count=count))


def _with_lists(kind: str, folder: str, split: str, whole: Official) -> dict[str, Official]:
    """A release by its training split: the whole one, and each of Hummingbird's parts of it."""
    found = {f"{kind} {split}": whole}
    for share, seed in product(HUMMINGBIRD_SHARES, HUMMINGBIRD_SEEDS):
        name = f"{split}_{share}_{seed}"
        url = f"{HUMMINGBIRD}/file_sets/{folder}/1_div_{share}/{name}.txt"
        remote = Remote(url, f"sha256:{LIST_SHA256[name]}" if name in LIST_SHA256 else None)
        names = Download(f"{folder}/hummingbird/{name}.txt", (remote,), 0.001, f"{name}.txt")
        found[f"{kind} {name}"] = Official(whole.root, (names, *whole.downloads))
    return found


_VOC12 = _voc(2012, "11-May", 2, "6cd6e144f989b92b3379bac3b3de84fd")
_SBD = _single(
    "voc/benchmark_RELEASE", f"{SBD}/benchmark.tgz", 1.4, "md5:82b4d87ceb2ed10f6038a1cba92111cb"
)
_ADE20K = _single(
    "ade20k/ADEChallengeData2016",
    f"{ADE20K}/ADEChallengeData2016.zip",
    1,
    "sha1:219e1696abb36c8ba3a3afe7fb2f4b4606a897c7",
)
_VQA_TEXT = tuple(
    Remote(f"{VQA}/v2_{part}_{split}_mscoco.zip")
    for part in ("Questions", "Annotations")
    for split in ("Train", "Val")
)
_CLEVRTEX = tuple(
    Remote(f"{OXFORD}/datasets/clevrtex/clevrtex_full_part{part}.tar.gz") for part in range(1, 6)
)
_TEMPLATES = tuple(
    Remote(f"{CLEVR_GENERATOR}/CLEVR_1.0_templates/{name}.json", f"sha256:{sha256}")
    for name, sha256 in TEMPLATES_SHA256.items()
)

# A key is the release's identity in fingerprints. An address may move; a key never changes.
RELEASES = {
    "voc 2007": _voc(2007, "06-Nov", 0.5, "c52e279531787c972589f7e41ab4ae64"),
    "voc 2012": _VOC12,
    **_with_lists(
        "voc_segmentation", "voc", "trainaug", Official(_VOC12.root, (*_VOC12.downloads, _SBD))
    ),
    **_with_lists("ade20k", "ade20k", "training", _alone(_ADE20K)),
    "davis": _alone(
        _single(
            "davis/DAVIS", f"{DAVIS}/DAVIS-2017-trainval-480p.zip", 0.8, f"sha256:{DAVIS_SHA256}"
        )
    ),
    **{f"coco {split}": _coco(split) for split in ("train2014", "val2014", "train2017", "val2017")},
    "coco val2017, 500 images": _coco_sample("val2017", 500),
    "coco20k": _file(
        "coco", f"{LOST}/datasets/coco_20k_filenames.txt", 0.001, f"sha256:{COCO20K_SHA256}"
    ),
    SYNONYMS: _file("chair", f"{CHAIR}/data/synonyms.txt", 0.001, f"sha256:{SYNONYMS_SHA256}"),
    **{
        f"pope {split}": _file("pope", f"{POPE}/coco_pope_{split}.json", 0.001, f"sha256:{sha256}")
        for split, sha256 in POPE_SHA256.items()
    },
    "vqa_v2": Official(
        "coco",
        (
            _coco_images("train2014"),
            _coco_images("val2014"),
            Download("coco/vqa_v2", _VQA_TEXT, 0.05),
        ),
    ),
    "clevr": _alone(
        _single(
            "clevr/CLEVR_v1.0",
            f"{CLEVR}/CLEVR_v1.0.zip",
            19,
            "md5:b11922020e72d0cd9154779b2d3d07d2",
        )
    ),
    TEMPLATES: Official(
        "question_generation",
        (
            Download("question_generation/CLEVR_1.0_templates", _TEMPLATES, 0.001),
            _single(
                "question_generation/synonyms.json",
                f"{CLEVR_GENERATOR}/synonyms.json",
                0.001,
                f"sha256:{CLEVR_SYNONYMS_SHA256}",
            ),
        ),
    ),
    "clevr_with_masks": _file(
        "clevr_with_masks", f"{DEEPMIND}/clevr_with_masks/clevr_with_masks_train.tfrecords", 10.5
    ),
    "multi_dsprites": _file(
        "multi_dsprites",
        f"{DEEPMIND}/multi_dsprites/multi_dsprites_colored_on_grayscale.tfrecords",
        1,
    ),
    "clevrtex": _alone(Download("clevrtex/clevrtex_full", _CLEVRTEX, 23.5, take="clevrtex_full")),
    # Sizes from here on are estimates, from the shapes of what the files hold.
    **{
        f"ldm {name}": _alone(
            Download(f"ldm/{name}.ckpt", (Remote(f"{LDM}/{name}.zip"),), 1, take="model.ckpt")
        )
        for name in ("kl-f16", "vq-f16")
    },
    "oc_library clevr": _file("oc_library", f"{LIBRARY}/clevr_10-full.hdf5", 7),
    "oc_library clevrtex": _file("oc_library", f"{LIBRARY}/clevrtex-full.hdf5", 4),
    "oc_library multi_dsprites": _file(
        "oc_library", f"{LIBRARY}/multidsprites_colored_on_grayscale-full.hdf5", 17
    ),
}


def release(key: str) -> Outside:
    """An official release, known by its name, so that planning needs neither it nor a network."""
    official = RELEASES[key]
    receipts = tuple(map(receipt, official.downloads))
    return Outside({"official": key}, DOWNLOADS / official.root, receipts)


def receipt(download: Download) -> Artifact:
    """The small file that stands for a download, so that Snakemake never deletes the data."""
    arguments = {"download": download, "folder": Outside(None, DOWNLOADS)}
    artifact = Artifact("download", download.target, arguments, ".json", root=DOWNLOADS.as_posix())
    # The user has deleted the data, so a job that needs it should fetch it again.
    if not (DOWNLOADS / download.target).exists():
        artifact.path.unlink(missing_ok=True)
    return artifact
